# Converts the headers' plain comments to Doxygen comments. The first comment documents the file, a comment at
# the start of a line documents the next declaration, and a trailing comment documents its own line.
1s|^/\* |/** @file\\ilinebr |
s|^( *)/\* |\1/** |
s|([^ ] +)/\* |\1/**< |
