"""Starting, logging and retrying jobs, and telling how they stand."""
