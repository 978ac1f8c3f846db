# Times a whole study by glmnet for benchmarks/study.py, and prints the seconds.
# Arguments: a CSV file of the outcome's columns and then the terms, glmnet's family, and k.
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

# Reading and coding the data are not on the clock. Each path stops at k terms, as the job is to
# keep so few: glmnet's whole path would take over ten times as long on the demo cohort.
start <- Sys.time()
for (repetition in 1:3) {
  fold <- sample(rep_len(1:5, n))
  for (held in 1:5) {
    tuned <- cv.glmnet(x[fold != held, ], y[fold != held], family = family, dfmax = k)
    predict(tuned, x[fold == held, ], s = "lambda.min")
  }
}
for (bootstrap in 1:100) {
  rows <- sample(n, replace = TRUE)
  glmnet(x[rows, ], y[rows], family = family, dfmax = k)
}
cat(as.numeric(Sys.time() - start, units = "secs"), "\n")
