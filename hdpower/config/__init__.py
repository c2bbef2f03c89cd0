"""From YAML to a validated, frozen study."""
