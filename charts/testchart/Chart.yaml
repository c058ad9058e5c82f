apiVersion: v2
name: testchart
description: A small shop, with a values switch for each fault that hookorder knows.
version: 0.1.0
