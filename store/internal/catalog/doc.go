// Package catalog knows which chunks and sessions exist, and keeps the index over them.
package catalog
