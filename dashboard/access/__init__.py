"""Who may use the dashboard: this machine alone, or whoever knows the password."""
