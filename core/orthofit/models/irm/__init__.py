"""The interactive model: average effects and ratios between arms."""
