"""Decision mappings: how a curator selects one point of a set, and how the rule is fitted."""
