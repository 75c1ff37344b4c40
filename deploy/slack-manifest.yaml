# The Slack app for `muster bridge slack`. At https://api.slack.com/apps, choose
# "Create New App", then "From a manifest", and paste this. docs/chat.md has the rest.
display_information:
  name: muster
  description: Gives tasks to coding agents, and brings back checked changes for review
features:
  bot_user:
    display_name: muster
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - chat:write
      # The thread above a mention, and direct messages.
      - channels:history
      - groups:history
      - im:history
      - mpim:history
      # A channel's name, for rules that match room_name.
      - channels:read
      - groups:read
      - mpim:read
      # Files and snippets, which go to the agent.
      - files:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_mention
      - message.im
      - message.mpim
