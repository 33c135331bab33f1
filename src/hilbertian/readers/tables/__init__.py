"""Tables of counts, of documents and of metadata."""
