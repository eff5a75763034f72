"""Readers of files that spell out nodes and edges.

| format    | reader            | suffixes                                      |
|-----------|-------------------|-----------------------------------------------|
| `gspan`   | `gspan.read`      | `.gspan`, `.lg`; `.txt` if `gspan.recognises` |
| `graphml` | `graphml.read`    | `.graphml`                                    |
| `gml`     | `gml.read`        | `.gml`                                        |
| `json`    | `node_link.read`  | `.json`                                       |
| `tables`  | `tables.read`     | a folder or `.zip`, if `tables.recognises`    |

`gspan.recognises` takes the file, and `tables.recognises` the bundle's members.
Importing a reader imports no library: networkx is loaded when a file needs it.
"""
