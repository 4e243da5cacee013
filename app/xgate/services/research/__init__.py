"""Search, timelines, threads, profiles, pictures and watches."""
