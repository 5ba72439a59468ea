"""Devices, ClusterSpec, hardware and transport."""
