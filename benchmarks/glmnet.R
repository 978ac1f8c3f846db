# Times a whole study by glmnet for benchmarks/study.py, and prints the seconds.
# Arguments: a CSV file of the outcome's columns and then the terms, glmnet's family, k,
# and the way that its path is cut short.
suppressMessages({
  library(glmnet)
  library(survival)
})
arguments <- commandArgs(trailingOnly = TRUE)
family <- arguments[2]
k <- as.integer(arguments[3])
table <- as.matrix(read.csv(arguments[1]))
x <- table[, -(1:2)]
# glmnet refuses a time of 0. Only the order of the times counts.
y <- if (family == "cox") Surv(table[, "time"] + 1, table[, "event"]) else table[, "event"]
n <- nrow(x)
set.seed(0)

# glmnet's whole path would take over ten times as long on the demo cohort, so it is cut short in
# one of two ways. Reading and coding the data are not on the clock.
path <- list(short = list(nlambda = 30, lambda.min.ratio = 0.05), stopped = list(dfmax = k))
inner_folds <- list(short = 5, stopped = 10)
way <- arguments[4]
fit <- function(how, rows, ...) do.call(how, c(list(x[rows, ], y[rows], family = family, ...), path[[way]]))

start <- Sys.time()
for (repetition in 1:3) {
  fold <- sample(rep_len(1:5, n))
  for (held in 1:5) {
    tuned <- fit("cv.glmnet", fold != held, nfolds = inner_folds[[way]])
    predict(tuned, x[fold == held, ], s = "lambda.min")
  }
}
for (bootstrap in 1:100) fit("glmnet", sample(n, replace = TRUE))
cat(as.numeric(Sys.time() - start, units = "secs"), "\n")
