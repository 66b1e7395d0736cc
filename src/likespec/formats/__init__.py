"""Files of likespec and of other tools, to and from a spec."""
