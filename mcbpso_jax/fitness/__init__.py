"""From masks to losses: scorers, and the `Fitness` that is made of them."""
