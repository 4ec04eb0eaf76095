# R's scores for the packaged herd, which tests/engines/test_r_reference.py holds gpubench to. From the checkout:
#     Rscript tests/engines/herd_reference.R
# It needs glmnet, e1071, class and ranger, and uses nothing of gpubench's but the data.
suppressMessages({library(glmnet); library(e1071); library(class); library(ranger)})
set.seed(1)

herd <- "gpubench/demo/simulated-herd"
samples <- read.table(paste0(herd, ".fam"), colClasses = "character")[[2]]
markers <- read.table(paste0(herd, ".bim"), colClasses = "character")[[2]]
bytes <- as.integer(readBin(paste0(herd, ".bed"), "raw", file.size(paste0(herd, ".bed"))))[-(1:3)]
codes <- rbind(bytes %% 4, bytes %/% 4 %% 4, bytes %/% 16 %% 4, bytes %/% 64)
calls <- matrix(c(2, NA, 1, 0)[codes + 1], ncol = length(markers))[seq_along(samples), ]
status <- read.csv(paste0(herd, ".csv"), colClasses = c("character", "integer"))
y <- status$carrier[match(samples, status[[1]])]

# Every second sample, and of the markers only those with no gap there, so that no way of filling gaps is involved.
chosen <- seq(1, length(samples), 2)
complete <- colSums(is.na(calls[chosen, ])) == 0
calls <- calls[chosen, complete]; y <- y[chosen]; samples <- samples[chosen]
test <- seq_along(y) %% 4 == 0

deviations <- sweep(calls, 2, colMeans(calls[!test, ]))
spread <- sqrt(colMeans(deviations[!test, ]^2))
x <- sweep(deviations, 2, spread, "/")[, spread > 0]
colnames(x) <- paste0("m", seq_len(ncol(x)))
class <- factor(y[!test])

margin <- function(...) {
  values <- attr(predict(svm(x[!test, ], class, scale = FALSE, tolerance = 1e-6, ...), x[test, ], decision.values = TRUE), "decision.values")
  if (colnames(values) == "1/0") values else -values
}
lasso <- glmnet(x[!test, ], y[!test], "binomial", lambda = c(0.05, 0.02, 0.01), standardize = FALSE, thresh = 1e-14)
one_class <- svm(x[!test & y == 1, ], type = "one-classification", nu = 0.1, gamma = 1 / ncol(x), scale = FALSE, tolerance = 1e-6)
neighbours <- knn(x[!test, ], x[test, ], class, k = 5, prob = TRUE)
forest <- ranger(x = x[!test, ], y = class, num.trees = 2000, mtry = round(sqrt(ncol(x))), seed = 1)
scores <- list(
  "lasso" = predict(lasso, x[test, ], s = 0.01),
  "svm-linear" = margin(kernel = "linear", cost = 0.01),
  "svm-radial" = margin(kernel = "radial", cost = 4, gamma = 1 / ncol(x)),
  "one-class" = attr(predict(one_class, x[test, ], decision.values = TRUE), "decision.values"),
  "knn" = ifelse(neighbours == "1", attr(neighbours, "prob"), 1 - attr(neighbours, "prob")),
  "forest" = rowMeans(predict(forest, x[test, ], predict.all = TRUE)$predictions == 2)
)

table <- data.frame(sample = samples, label = y, part = ifelse(test, "test", "train"))
for (model in names(scores)) table[test, model] <- signif(as.vector(scores[[model]]), 6)
write.csv(table, "tests/engines/herd_reference.csv", row.names = FALSE, quote = FALSE, na = "")
writeLines(markers[complete], "tests/engines/herd_markers.txt")

# On the calls as they are, so that an effect is that of one copy of the allele that the file counts.
raw <- calls[!test, spread > 0]; colnames(raw) <- colnames(x)
effects <- coef(glmnet(raw, y[!test], "binomial", lambda = c(0.05, 0.02, 0.01), thresh = 1e-14), s = 0.01)[-1]
impurity <- ranger(x = raw, y = class, num.trees = 2000, mtry = 40, importance = "impurity", seed = 1)$variable.importance
importance <- data.frame(marker = markers[complete][spread > 0], glmnet = signif(effects, 6), ranger = signif(impurity / sum(impurity), 6))
write.csv(importance, "tests/engines/herd_importance.csv", row.names = FALSE, quote = FALSE)
for (name in c("glmnet", "e1071", "class", "ranger")) cat(name, as.character(packageVersion(name)), "\n")
