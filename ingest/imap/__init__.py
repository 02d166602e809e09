"""Any mailbox that speaks IMAP, with SMTP submission for sending."""
