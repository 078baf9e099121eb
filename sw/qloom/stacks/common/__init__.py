"""What the papers' stacks share: scenario files, stored policies, commands and reports."""
