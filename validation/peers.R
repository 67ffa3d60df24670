# Rscript peers.R METHOD FILE...: for each table, write FILE.pq with each feature's p and q.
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
  values <- if (method == "LinDA") {
    fit <- MicrobiomeStat::linda(features, samples, "~class", kind, verbose = FALSE)$output[[1]]
    fit[rownames(features), c("pvalue", "padj")]
  } else {
    fit <- GUniFrac::ZicoSeq(
      samples, features, "class",
      feature.dat.type = kind, is.post.sample = kind == "count", verbose = FALSE
    )
    cbind(fit$p.raw[rownames(features)], fit$p.adj.fdr[rownames(features)])
  }
  write.table(values, paste0(file, ".pq"), row.names = FALSE, col.names = FALSE)
}
