"""What the filing record keeps of a post and of its reply."""
