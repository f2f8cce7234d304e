"""Simulators of the provider and of sites, and a pytest fixture."""
