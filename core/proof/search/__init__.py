"""Branch and bound over boxes: rounded bounds first, exact arithmetic for what they leave."""
