"""Learning against truncation in every information state, on synthetic cues."""
