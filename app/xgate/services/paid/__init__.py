"""What costs money: Grok and the official X API, on one ledger."""
