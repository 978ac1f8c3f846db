"""The works that a methods text may cite."""

REFERENCES = {
    "archer": "Archer L, Snell KIE, Ensor J, et al. Minimum sample size for external validation of "
    "a clinical prediction model with a continuous outcome. Stat Med 2021;40:133–46.",
    "barnard": "Barnard J, Rubin DB. Small-sample degrees of freedom with multiple imputation. "
    "Biometrika 1999;86:948–55.",
    "benjamini": "Benjamini Y, Yekutieli D. The control of the false discovery rate in multiple "
    "testing under dependency. Ann Stat 2001;29:1165–88.",
    "brown": "Brown G, Pocock A, Zhao M-J, Luján M. Conditional likelihood maximisation: a "
    "unifying framework for information theoretic feature selection. J Mach Learn Res "
    "2012;13:27–66.",
    "cronbach": "Cronbach LJ. Coefficient alpha and the internal structure of tests. Psychometrika "
    "1951;16:297–334.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more "
    "correlated receiver operating characteristic curves: a nonparametric approach. Biometrics "
    "1988;44:837–45.",
    "fine": "Fine JP, Gray RJ. A proportional hazards model for the subdistribution of a competing "
    "risk. J Am Stat Assoc 1999;94:496–509.",
    "firth": "Firth D. Bias reduction of maximum likelihood estimates. Biometrika 1993;80:27–38.",
    "hochberg": "Benjamini Y, Hochberg Y. Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. J R Stat Soc B 1995;57:289–300.",
    "hartung": "Hartung J, Knapp G. A refined method for the meta-analysis of controlled clinical "
    "trials with binary outcome. Stat Med 2001;20:3875–89.",
    "klaveren": "van Klaveren D, Gönen M, Steyerberg EW, Vergouwe Y. A new concordance measure for "
    "risk prediction models in external validation settings. Stat Med 2016;35:4136–52.",
    "ledell": "LeDell E, Petersen M, van der Laan M. Computationally efficient confidence "
    "intervals for cross-validated area under the ROC curve estimates. Electron J Stat "
    "2015;9:1583–607.",
    "nadeau": "Nadeau C, Bengio Y. Inference for the generalization error. Mach Learn "
    "2003;52:239–81.",
    "nogueira": "Nogueira S, Sechidis K, Brown G. On the stability of feature selection "
    "algorithms. J Mach Learn Res 2018;18(174):1–54.",
    "piironen": "Piironen J, Paasiniemi M, Vehtari A. Projective inference in high-dimensional "
    "problems: prediction and feature selection. Electron J Stat 2020;14:2155–97.",
    "riley": "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for "
    "developing a clinical prediction model. BMJ 2020;368:m441.",
    "riley_2021": "Riley RD, Debray TPA, Collins GS, et al. Minimum sample size for external "
    "validation of a clinical prediction model with a binary outcome. Stat Med 2021;40:4230–51.",
    "steyerberg": "Steyerberg EW, Borsboom GJJM, van Houwelingen HC, et al. Validation and "
    "updating of predictive logistic regression models: a study on sample size and shrinkage. "
    "Stat Med 2004;23:2567–86.",
    "tsamardinos": "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample "
    "predictions for efficient and accurate cross-validation. Mach Learn 2018;107:1895–922.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565–74.",
    "wang": "Wang G, Sarkar A, Carbonetto P, Stephens M. A simple new approach to variable "
    "selection in regression, with application to genetic fine mapping. J R Stat Soc B "
    "2020;82:1273–300.",
    "white": "White IR, Royston P, Wood AM. Multiple imputation using chained equations: issues "
    "and guidance for practice. Stat Med 2011;30:377–99.",
}
