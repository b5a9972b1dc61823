"""Tables, archives, and the objects of other geometry libraries."""
