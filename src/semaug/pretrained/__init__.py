"""Models that come from other toolkits, and models that go to them."""
