apiVersion: v2
name: shop
version: 1.0.0
description: The chart of `make demo`. Its migration runs before its account exists.
