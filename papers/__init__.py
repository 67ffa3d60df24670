"""The experiments of the two papers that q2-featsel implements. See docs/papers.md."""
