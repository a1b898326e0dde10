"""What the cards, the libraries and the checkout were like during a run."""
