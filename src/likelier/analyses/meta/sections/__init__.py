"""What a systematic review reports beyond the pooled estimate. Each module makes a section."""
