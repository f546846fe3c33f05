"""tightframe's own files: graphs, frames, results and the cache."""
