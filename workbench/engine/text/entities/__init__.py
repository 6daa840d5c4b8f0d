"""People, organisations, places, dates, times, money and addresses in text."""
