"""What every service stands on: settings, bus, database, RPC, health and tracing."""
