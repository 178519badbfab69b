"""What a long sum comes to, why, and what would mend it."""
