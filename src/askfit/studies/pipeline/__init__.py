"""What runs the studies: the config, jobs, reruns, the rehearsal and publishing."""
