"""What serving many people takes: the queue of jobs, the cache, uploads and downloads."""
