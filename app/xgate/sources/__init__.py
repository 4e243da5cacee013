"""One module per upstream: build a request, parse a reply. X's shapes stop here."""
