"""tightframe's own denoiser for one column: candidates mixed by their estimated risk."""
