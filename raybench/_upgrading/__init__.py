"""All that knows how earlier versions wrote a store, so that such a store opens whole."""
