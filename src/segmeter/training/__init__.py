"""Training of the shipped networks. Needs the `train` extra; nothing else imports torch."""
