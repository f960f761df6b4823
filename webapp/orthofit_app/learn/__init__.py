"""What the Learn section holds and does. Its pages are in `views.learn`. Neither loads until it is opened."""
