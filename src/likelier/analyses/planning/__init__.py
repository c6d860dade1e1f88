"""What a trial design will do, found before the trial: by enumeration, or by simulation."""
