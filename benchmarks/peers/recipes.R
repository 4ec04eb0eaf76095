# Each model as an expert would fit it in R: Rscript recipes.R PACKAGE. recipes.py says what a recipe is.
# A fit returns the predictions of its last candidate, with classes numbered from 0.

lasso <- function(task, X) function(train, y, test, candidates) {
    family <- c(binary = "binomial", multiclass = "multinomial", regression = "gaussian")[[task]]
    path <- glmnet(X[train, ], y, family, lambda = candidates$lambda, standardize = FALSE)
    predicted <- predict(path, X[test, ], type = if (task == "regression") "response" else "class")
    as.numeric(predicted[, ncol(predicted)])
}

forest <- function(task, X) {
    colnames(X) <- seq_len(ncol(X))
    function(train, y, test, candidates) {
        fitted <- X[train, ]
        asked <- X[test, ]
        for (i in seq_along(candidates$mtry)) {
            model <- ranger(
                x = fitted, y = y, classification = task != "regression", num.trees = candidates$trees[i],
                mtry = candidates$mtry[i], min.node.size = 1, min.bucket = max(1, candidates$min_leaf[i]),
                oob.error = FALSE, num.threads = 1, verbose = FALSE, seed = 1
            )
            predicted <- predict(model, asked, num.threads = 1, verbose = FALSE)$predictions
        }
        predicted
    }
}

# The relationship matrix is made once for the split. mixed.solve takes one response, and decomposes it each time.
gblup <- function(task, X) {
    K <- tcrossprod(X) / ncol(X)
    function(train, y, test, candidates) {
        among <- K[train, train]
        blup <- function(response) {
            fit <- mixed.solve(response, K = among, return.Hinv = TRUE)
            drop(K[test, train] %*% (fit$Hinv %*% (response - c(fit$beta)))) + c(fit$beta)
        }
        switch(task,
            regression = blup(y),
            binary = as.numeric(blup(y) > 0.5),
            multiclass = max.col(sapply(0:max(y), function(class) blup(as.numeric(y == class))), "first") - 1
        )
    }
}

read <- function(name) readBin(name, "double", file.size(name) / 8)
cpu_seconds <- function(work) sum(system.time(work, gcFirst = FALSE)[c("user.self", "sys.self")])
answer <- function(seconds) {
    writeLines(format(seconds))
    flush(stdout())
}

suppressMessages(library(commandArgs(TRUE), character.only = TRUE))
requests <- file("stdin", "r")
answer(0)
while (length(request <- scan(requests, "", nlines = 1, quiet = TRUE))) {
    names(request) <- c("step", "recipe", "task", "rows", "n_train")
    if (request[["step"]] == "share") {
        X <- matrix(read("X"), as.integer(request[["rows"]]))
        answer(cpu_seconds(fit <- get(request[["recipe"]])(request[["task"]], X)))
    } else {
        files <- Sys.glob("*.parameter")
        candidates <- setNames(lapply(files, read), sub(".parameter", "", files, fixed = TRUE))
        given <- list(read("train") + 1, read("y"), read("test") + 1, candidates)
        seconds <- cpu_seconds(predicted <- fit(given[[1]], given[[2]], given[[3]], given[[4]]))
        writeBin(as.double(predicted), "predicted")
        answer(seconds)
    }
}
