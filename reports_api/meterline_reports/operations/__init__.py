"""What an operator asks for: health, rejections, test events and erasure."""
