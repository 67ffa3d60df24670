# Rscript peers.R METHOD FILE...: for each table, write FILE.q with one q-value for each feature.
# A file has a sample in each row: its class (0 or 1), then its features.
arguments <- commandArgs(trailingOnly = TRUE)
method <- arguments[1]
package <- c(LinDA = "MicrobiomeStat", ZicoSeq = "GUniFrac")[[method]]
if (!suppressMessages(requireNamespace(package, quietly = TRUE))) quit(status = 3)

for (file in arguments[-1]) {
  rows <- as.matrix(read.table(file))
  features <- t(rows[, -1])
  colnames(features) <- paste0("s", seq_len(ncol(features)))
  samples <- data.frame(class = factor(rows[, 1]), row.names = colnames(features))
  kind <- if (all(features == round(features))) "count" else "proportion"
  set.seed(0)
  q <- if (method == "LinDA") {
    fit <- MicrobiomeStat::linda(features, samples, "~class", kind, verbose = FALSE)$output[[1]]
    setNames(fit$padj, rownames(fit))
  } else {
    GUniFrac::ZicoSeq(
      samples, features, "class",
      feature.dat.type = kind, is.post.sample = kind == "count", verbose = FALSE
    )$p.adj.fdr
  }
  writeLines(format(q[rownames(features)]), paste0(file, ".q"))
}
