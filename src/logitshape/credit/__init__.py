"""What a lender needs of a fitted model: its parts by feature, a scorecard, and monitoring."""
