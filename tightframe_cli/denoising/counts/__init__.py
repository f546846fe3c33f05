"""tightframe's models of counts: cells by genes, and cases by population."""
