"""What every part shares: errors, users' files, results that print, plots and pages."""
