"""Talking to Google: OAuth, the Gmail API inside its quota, and push notifications."""
