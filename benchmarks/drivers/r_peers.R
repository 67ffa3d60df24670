# Runs one job from the folder that benchmarks/peers.py wrote, and times the fit alone.
folder <- commandArgs(trailingOnly = TRUE)[1]
job <- jsonlite::read_json(file.path(folder, "job.json"), simplifyVector = TRUE)
if (!suppressMessages(requireNamespace(job$package, quietly = TRUE))) quit(status = 3)

read <- function(name, type) {
  path <- file.path(folder, name)
  size <- if (type == "integer") 4 else 8
  readBin(path, type, file.size(path) / size, size)
}
x <- Matrix::sparseMatrix(
  i = read("indices", "integer"), p = read("indptr", "integer"), x = read("data", "double"),
  dims = job$shape, index1 = FALSE
)
if (job$dense) x <- as.matrix(x)
y <- as.numeric(job$y)

timed <- function(expression) {
  clock <- system.time(answer <- expression)
  c(answer, seconds = clock[["elapsed"]])
}
each_bootstrap <- function(pick) {
  list(picks = lapply(seq_len(nrow(job$bootstraps)), function(b) I(pick(job$bootstraps[b, ]))))
}

rank_by_information <- function() {
  as_factor <- function(codes) {
    structure(as.integer(codes) + 1L, levels = as.character(0:max(codes)), class = "factor")
  }
  columns <- lapply(seq_len(ncol(x)), function(j) as_factor(x[, j]))
  names(columns) <- seq_along(columns)
  y <- as_factor(y)
  criterion <- getExportedValue("praznik", job$criterion)
  rank <- function(columns, y) {
    fit <- criterion(list2DF(columns), y, k = job$k, threads = job$threads)
    # Nats become bits. Two criteria's scores, after the first, are ratios.
    is_ratio <- job$criterion %in% c("DISR", "NJMIM") & seq_along(fit$score) > 1
    scores <- unname(fit$score) / ifelse(is_ratio, 1, log(2))
    list(picks = I(unname(fit$selection) - 1), scores = I(scores))
  }
  if (is.null(job$bootstraps)) return(timed(rank(columns, y)))
  timed(each_bootstrap(function(weights) {
    rows <- rep(seq_along(y), weights)
    resample <- function(column) `attributes<-`(.subset(column, rows), attributes(column))
    rank(lapply(columns, resample), y[rows])$picks
  }))
}

cross_validate <- function() timed({
  fit <- glmnet::cv.glmnet(x, y, family = job$family, lambda = job$lambdas, foldid = job$folds + 1)
  list(
    losses = I(fit$cvm),
    picks = I(which(as.numeric(coef(fit, s = "lambda.min"))[-1] != 0) - 1)
  )
})

first_to_enter <- function() timed(each_bootstrap(function(weights) {
  rows <- weights > 0
  beta <- glmnet::glmnet(
    x[rows, ], y[rows], family = job$family, weights = weights[rows], dfmax = job$k, pmax = ncol(x)
  )$beta
  entries <- Matrix::summary(beta)
  entries <- entries[entries$x != 0, ]
  head(unique(entries$i[order(entries$j, -abs(entries$x))]), job$k) - 1
}))

test_features <- function() {
  features <- t(x)
  dimnames(features) <- lapply(dim(features), function(size) paste0("n", seq_len(size)))
  samples <- data.frame(class = factor(y), row.names = colnames(features))
  kind <- if (all(features == round(features))) "count" else "proportion"
  if (kind == "proportion") features <- prop.table(features, 2)
  set.seed(0)
  timed({
    q <- if (job$package == "MicrobiomeStat") {
      fit <- MicrobiomeStat::linda(features, samples, "~class", kind, verbose = FALSE)$output[[1]]
      setNames(fit$padj, rownames(fit))
    } else {
      GUniFrac::ZicoSeq(
        samples, features, "class",
        feature.dat.type = kind, is.post.sample = kind == "count", verbose = FALSE
      )$p.adj.fdr
    }
    list(picks = I(unname(which(q[rownames(features)] <= 0.1)) - 1))
  })
}

jsonlite::write_json(get(job$task)(), file.path(folder, "answer.json"), auto_unbox = TRUE, digits = NA)
