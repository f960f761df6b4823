"""What the page holds and what each action does to it. No widgets, so it runs natively too."""
