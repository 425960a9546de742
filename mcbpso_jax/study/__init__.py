"""One whole study, of any outcome: running it, saving it, and going back to it."""
